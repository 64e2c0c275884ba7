"""Records Keras's runs of the optimizers that `tf.compat.v1.train` lacks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from arrays import Sampler, Shape
from encoding import Case
from runtime import tensorflow

STEPS = 20


class Variant(NamedTuple):
    """`args` are named as in optimizers.json, and `fixed` only make Keras's class this one."""

    family: str
    label: str
    args: dict[str, Any]
    keras_class: str
    fixed: dict[str, Any]


def variants(sample: Sampler) -> Iterator[Variant]:
    betas = {"beta1": (0.7, 0.95), "beta2": (0.9, 0.995)}
    adam = betas | {"epsilon": (1e-4, 1e-2)}
    decay = {"weight_decay": (0.05, 0.5)}
    muon = {"momentum": (0.7, 0.9), "rms_rate": (0.1, 0.5), "use_nesterov": False, "ns_steps": 3}
    families: list[tuple[str, str, dict[str, Any], dict[str, Any]]] = [
        ("AdamW", "AdamW", {}, adam | decay),
        ("AMSGrad", "Adam", {"amsgrad": True}, adam),
        ("Adamax", "Adamax", {}, adam),
        ("Nadam", "Nadam", {}, adam),
        ("Lion", "Lion", {}, betas | decay),
        ("LAMB", "Lamb", {}, adam | decay),
        ("Muon", "Muon", {}, adam | decay | muon),
    ]
    for family, keras_class, fixed, ranges in families:
        drawn = {k: sample.decimal(*v) if isinstance(v, tuple) else v for k, v in ranges.items()}
        yield Variant(family, "defaults", {}, keras_class, fixed)
        tuned = {"learning_rate": sample.decimal(0.01, 0.1), **drawn}
        yield Variant(family, "tuned", tuned, keras_class, fixed)


def keras_keywords(variant: Variant) -> dict[str, Any]:
    prefix = "adam_" if variant.family == "Muon" else ""
    names = {"beta1": f"{prefix}beta_1", "beta2": f"{prefix}beta_2", "use_nesterov": "nesterov"}
    keywords = {names.get(key, key): value for key, value in variant.args.items()}
    if "weight_decay" in keywords:
        keywords[f"{prefix}weight_decay"] = keywords["weight_decay"]
    return keywords | variant.fixed


def record(sample: Sampler, variant: Variant, shape: Shape) -> Case:
    initial = sample.normal(shape, "float32")
    # The gradients shrink, so that AMSGrad and Adamax have a maximum to keep.
    gradients = [sample.normal(shape, "float32", 0.8**step) for step in range(STEPS)]
    variable = tensorflow.keras.Variable(initial)
    optimizer = getattr(tensorflow.keras.optimizers, variant.keras_class)(**keras_keywords(variant))
    history = []
    for gradient in gradients:
        optimizer.apply_gradients([(tensorflow.constant(gradient), variable)])
        history.append(variable.numpy())
    return {
        "name": f"{variant.family}/{variant.label}/{'x'.join(map(str, shape))}",
        "optimizer": f"{variant.family}Optimizer",
        "args": variant.args,
        "keras": tensorflow.keras.__version__,
        "initial": initial,
        "gradients": gradients,
        "expected": {"first": history[0], "last": history[-1]},
    }


def cases(sample: Sampler) -> Iterator[Case]:
    for variant in variants(sample):
        shapes = [[2, 3], [4, 2], [5]] if variant.family == "Muon" else [[2, 3]]
        for shape in shapes:
            yield record(sample, variant, shape)
