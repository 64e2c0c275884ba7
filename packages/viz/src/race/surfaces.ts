import type { Domain } from "../figure/axes.ts";
import type { Point } from "../figure/svg.ts";

/** What a surface's formula asks of a tensor, and of the plain numbers that draw its contours. */
export interface Arithmetic<T> {
  add(other: T | number): T;
  sub(other: T | number): T;
  mul(other: T | number): T;
  square(): T;
}

export interface Surface {
  title: string;
  loss<T extends Arithmetic<T>>(x: T, y: T): T;
  xDomain: Domain;
  yDomain: Domain;
  start: Point;
  minima: Point[];
  /** Learning rates that suit it: for plain gradient descent, and for the adaptive rules. */
  rates: [plain: number, adaptive: number];
}

export const SURFACES = {
  rosenbrock: {
    title: "Rosenbrock's valley",
    loss: (x, y) => x.sub(1).square().add(y.sub(x.square()).square().mul(100)),
    xDomain: [-2, 2],
    yDomain: [-0.8, 2.6],
    start: [-1.1, 2.3],
    minima: [[1, 1]],
    rates: [0.001, 0.1],
  },
  beale: {
    title: "Beale's function",
    loss(x, y) {
      const term = (power: typeof y, offset: number): typeof y =>
        x.mul(power.sub(1)).add(offset).square();
      return term(y, 1.5)
        .add(term(y.square(), 2.25))
        .add(term(y.square().mul(y), 2.625));
    },
    xDomain: [-1, 4.2],
    yDomain: [-1.6, 2],
    start: [1, 1.5],
    minima: [[3, 0.5]],
    rates: [0.005, 0.05],
  },
  saddle: {
    title: "A saddle",
    // The fourth power gives a run that escapes the saddle somewhere to arrive.
    loss: (x, y) => x.square().add(y.square().sub(1).square().mul(0.5)),
    xDomain: [-2.2, 2.2],
    yDomain: [-1.5, 1.5],
    start: [-1.8, 0.001],
    minima: [
      [0, 1],
      [0, -1],
    ],
    rates: [0.01, 0.02],
  },
  bowl: {
    title: "An ill-conditioned bowl",
    loss: (x, y) => x.sub(1).square().mul(0.5).add(y.sub(1).square().mul(25)),
    xDomain: [-3, 2.2],
    yDomain: [-0.2, 2.2],
    start: [-2.5, 1.8],
    minima: [[1, 1]],
    rates: [0.01, 0.05],
  },
  himmelblau: {
    title: "Himmelblau's function",
    loss: (x, y) => x.square().add(y).sub(11).square().add(y.square().add(x).sub(7).square()),
    xDomain: [-5.5, 5.5],
    yDomain: [-4.5, 4.5],
    start: [-0.4, -0.6],
    minima: [
      [3, 2],
      [-2.805118, 3.131313],
      [-3.77931, -3.283186],
      [3.584428, -1.848127],
    ],
    rates: [0.002, 0.05],
  },
} satisfies Record<string, Surface>;

export type SurfaceName = keyof typeof SURFACES;
export const SURFACE_NAMES = Object.keys(SURFACES) as SurfaceName[];

class Real implements Arithmetic<Real> {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  add(other: Real | number): Real {
    return new Real(this.value + plain(other));
  }

  sub(other: Real | number): Real {
    return new Real(this.value - plain(other));
  }

  mul(other: Real | number): Real {
    return new Real(this.value * plain(other));
  }

  square(): Real {
    return this.mul(this);
  }
}

const plain = (term: Real | number): number => (typeof term === "number" ? term : term.value);

export function heightOf(surface: Surface): (x: number, y: number) => number {
  return (x, y) => surface.loss(new Real(x), new Real(y)).value;
}
