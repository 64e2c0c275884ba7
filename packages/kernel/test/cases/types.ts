import { gives } from "./case.ts";

export const typeCases = [
  gives(
    "parameter properties",
    "B { z: 0, x: 1, y: 2 }",
    "class A { z = 0 } class B extends A { constructor(public x: number, private readonly y = 2) { super() } }",
    "new B(1)",
  ),
  gives(
    "parameter properties with no base",
    "A { x: 1, y: 2 }",
    "class A { y = 2; constructor(readonly x?: number) {} }; new A(1)",
  ),
  gives(
    "class members",
    "[ 'a', 'b', 'c', 'd' ]",
    "abstract class A<T> implements I<T>, J { [k: string]: any; abstract m(): void\n abstract p: 1\n declare q: 1\n a?: 1\n b!: 1\n private ['c']?: 1\n protected static readonly s = 1\n d\n public *g() {}\n f(): void\n f?<U>(x?: U) {} }",
    "class B extends A<1> { override m(this: B, x?: 1) {} }; Object.keys(new B())",
  ),
  gives(
    "private names",
    "[ 2, true ]",
    "class A { #n: number = 1; #f(): number { return this.#n + 1 } get n(): number { return this.#f() } static has(o: object) { return #n in o } }",
    "[new A().n, A.has(new A())]",
  ),
  gives(
    "overloads",
    "2",
    "function f(a: string): string\nfunction f(a: number): number\nfunction f(a: any) { return a }",
    "f(2)",
  ),
  gives(
    "assertions",
    "[ 9, 1, 2, 3 ]",
    "let x!: any; (x as any) = 1; (<any>x)++; x!++; [1 + 2 as number * 3, <number>1, 2 satisfies number, x]",
  ),
  gives(
    "a return type over several lines",
    "1",
    "const f = (a: number): {\n n: number\n} => ({ n: a }); f(1).n",
  ),
  gives(
    "type parameters over several lines",
    "1",
    "function make() { return async <\nT\n>(x: T) => x } await make()(1)",
  ),
  gives(
    "optional, rest and patterned parameters",
    "6",
    "const f = ({ a }: any, [b]: any = [2], c?, ...d: number[]): number => a + b + d[0]; try { throw 0 } catch (e: unknown) {} f({ a: 1 }, undefined, 0, 3)",
  ),
  gives(
    "instantiation, tags and optional calls",
    "3",
    "const id = <T,>(x: T) => x, g = id<number>; g(1) + id?.<number>(1) + id<any>`a`.length",
  ),
  gives(
    "a type as a body",
    "1",
    "if (false) type T = 1\nelse 0; declare function q(): void; declare global { var z: 1 } declare module 'm'; 1",
  ),
  gives(
    "enums with strings, and in functions",
    "[ { A: 'a', 'b-c': 'ab' }, 2 ]",
    "enum S { A = 'a', 'b-c' = A + 'b', } function f() { enum E { X = 1, Y = E.X * 2 } return E.Y }",
    "[S, f()]",
  ),
  gives(
    "enums merge in a cell, and are replaced by the next",
    "[ 2, undefined ]",
    "enum E { A = 1 } enum E { B = A + 1 } const b = E.B",
    "enum E { C }; [b, E.A]",
  ),
  gives(
    "namespaces",
    "[ 2, 2, undefined, 1, 0 ]",
    "namespace N { const hidden = 1; export let n = hidden; export function up() { return ++n } export class C { static k = 1 } export enum E { Z } export type T = 1 }",
    "[N.up(), N.n, N.hidden, N.C.k, N.E.Z]",
  ),
  gives(
    "dotted and merged namespaces",
    "[ 1, 2, 3 ]",
    "namespace A.B { export const x = 1 } namespace A.B { export const z = 3 } function f() {} namespace f { export const a = 1 } namespace f { export const y = a + 1 }",
    "[A.B.x, f.y, A.B.z]",
  ),
  gives(
    "a namespace of types makes no value",
    "1",
    "const T = 1",
    "namespace T { export type U = 1 }",
    "T",
  ),
];
