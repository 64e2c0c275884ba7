"""TensorFlow's losses and Keras's layers, with their gradients."""

from collections.abc import Callable, Iterator

import numpy as np

from arrays import Array, Sampler
from encoding import Case
from runtime import tf as tf1
from runtime import tf2 as tf

DTYPE = "float32"
REDUCTIONS = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]


def observe(function: Callable, inputs: list[Array]) -> Case:
    tensors = [tf.constant(x) for x in inputs]
    is_float = tensors[-1].dtype.is_floating
    with tf.GradientTape() as tape:
        tape.watch(tensors[-1:] if is_float else [])
        output = function(*tensors)
        energy = tf.reduce_sum(tf.square(output))
    gradient = {"gradient": tape.gradient(energy, tensors[-1]).numpy()} if is_float else {}
    return {"inputs": inputs, "output": output.numpy(), **gradient}


def loss_case(name: str, loss: str, inputs: list[Array], args: dict) -> Case:
    v1 = tf1.losses
    keywords = {**args, "reduction": getattr(v1.Reduction, args.get("reduction", REDUCTIONS[-1]))}

    def function(labels, predictions):
        if loss == "kl_divergence":
            return tf.reduce_mean(tf.keras.losses.kld(labels, predictions))
        return getattr(v1, loss)(labels, predictions, **keywords)

    return {"name": name, "loss": loss, "args": args, **observe(function, inputs)}


def loss_cases(sampler: Sampler) -> Iterator[Case]:
    shape = (4, 3)
    real, logits = sampler.normal(shape, DTYPE), sampler.normal(shape, DTYPE, 2.0)
    chances = sampler.uniform(shape, DTYPE, 0.05, 0.95)
    classes = sampler.integers(shape[:1], 0, 2)
    one_hot = np.eye(3, dtype=DTYPE)[classes]
    per_row = np.array([2, 0, 0.5, 1], DTYPE)
    catalog = [
        ("mean_squared_error", real, logits, {}),
        ("absolute_difference", real, logits, {}),
        ("huber_loss", real, logits, {}),
        ("huber_loss", real, logits, {"delta": 0.3}),
        ("hinge_loss", one_hot, logits, {}),
        ("log_loss", one_hot, chances, {}),
        ("log_loss", one_hot, 1 - one_hot, {"epsilon": 0.01}),
        ("sigmoid_cross_entropy", one_hot, logits, {}),
        ("sigmoid_cross_entropy", one_hot, logits, {"label_smoothing": 0.2}),
        ("softmax_cross_entropy", one_hot, logits, {}),
        ("softmax_cross_entropy", one_hot, logits, {"label_smoothing": 0.2, "weights": per_row}),
        ("sparse_softmax_cross_entropy", classes, logits, {}),
        ("sparse_softmax_cross_entropy", classes[:, None], logits, {"weights": 3.0}),
        ("kl_divergence", one_hot, chances, {}),
        ("cosine_distance", real, logits, {"axis": 0, "reduction": "NONE"}),
        ("cosine_distance", real, logits, {"axis": 1}),
        ("mean_squared_error", real, logits, {"weights": 0.0}),
    ]
    for reduction in REDUCTIONS:
        args = {"weights": per_row[:, None], "reduction": reduction}
        catalog.append(("mean_squared_error", real, logits, args))
    for i, (loss, labels, predictions, args) in enumerate(catalog):
        yield loss_case(f"{loss}/{i}", loss, [labels, predictions], args)


def layer_cases(sampler: Sampler) -> Iterator[Case]:
    rows, image = sampler.normal((2, 3, 4), DTYPE), sampler.normal((1, 6, 5, 2), DTYPE)
    catalog = [
        ("Dense", rows, {"units": 2, "activation": "gelu"}),
        ("Dense", rows, {"units": 3, "activation": "softmax", "use_bias": False}),
        ("Conv2D", image, {"filters": 2, "kernel_size": 3, "strides": 2, "padding": "same"}),
        ("Conv2D", image, {"filters": 1, "kernel_size": [3, 2], "dilation_rate": 2}),
        ("Embedding", sampler.integers((2, 3), 0, 4), {"input_dim": 5, "output_dim": 2}),
        ("LayerNormalization", rows, {}),
        ("LayerNormalization", rows, {"axis": 1, "epsilon": 0.1, "center": False}),
        ("LayerNormalization", rows, {"axis": [1, 2], "scale": False}),
        ("MaxPooling2D", image, {}),
        ("Flatten", rows, {}),
    ]
    for i, (kind, x, args) in enumerate(catalog):
        layer = getattr(tf.keras.layers, kind)(**args)
        layer(x)
        weights = [sampler.normal(w.shape, DTYPE) for w in layer.get_weights()]
        layer.set_weights(weights)
        identity = {"name": f"{kind}/{i}", "layer": kind, "args": args, "weights": weights}
        yield identity | observe(layer, [x])


def cases(sampler: Sampler) -> Iterator[Case]:
    yield from loss_cases(sampler)
    yield from layer_cases(sampler)
