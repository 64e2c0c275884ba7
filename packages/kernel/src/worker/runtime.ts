import * as tf from "@halfstep/engine";
import type { ImportedName } from "../compile/compile.ts";
import type { Bindings } from "./bindings.ts";
import type { Platform } from "./platform.ts";
import { Scheduler } from "./scheduler.ts";

type Holder = Record<string, unknown>;

/** All that compiled cells call. It extends `Scheduler` so that `fuel` is one load away. */
export class Runtime extends Scheduler {
  readonly global = globalThis;
  readonly builtin: Holder;
  readonly const: Holder;
  readonly let: Holder;
  private readonly bindings: Bindings;

  constructor(platform: Platform, bindings: Bindings, onPoll: () => void) {
    super(platform, onPoll);
    this.bindings = bindings;
    this.builtin = bindings.builtins;
    this.const = bindings.declarer("const");
    this.let = bindings.declarer("let");
  }

  at(line: number, column: number): void {
    // A promise's executor, or an async function, turns an interrupt into a mere rejection.
    this.resume(this.current, undefined);
    this.current.statement = { line, column };
  }

  /** Ties a promise's callback to the run that attaches it. */
  reaction(callback: unknown): unknown {
    if (typeof callback !== "function") return callback;
    const run = this.current;
    const resume = (): void => this.resume(run, undefined);
    return function (this: unknown, ...values: unknown[]): unknown {
      resume();
      return Reflect.apply(callback, this, values);
    };
  }

  /** A thrown string has no stack to tell its line, and an error made earlier has another's. */
  throwing(isNew: boolean, value: unknown): unknown {
    if (!(isNew && value instanceof Error)) this.current.lastThrow = { value, site: new Error() };
    return value;
  }

  begin(): void {
    this.bindings.begin();
  }

  commit(): void {
    this.bindings.commit();
  }

  hoistVar(name: string): void {
    this.bindings.hoistVar(name);
  }

  hoistFunction(name: string, value: object): void {
    this.bindings.declare("let", name, Object.defineProperty(value, "name", { value: name }));
  }

  enumMember(members: Holder, name: string, value: number | string): void {
    members[name] = value;
    if (typeof value !== "string") members[value] = name;
  }

  async import(specifier: string, options?: ImportCallOptions): Promise<object> {
    if (specifier === "halfstep") return tf;
    return this.platform.importModule(specifier, options);
  }

  async importNames(specifier: string, names: readonly ImportedName[]): Promise<void> {
    const module = this.resume(this.current, await this.import(specifier)) as Holder;
    const found = names.filter(({ imported }) => imported === "*" || imported in module);
    const missing = names.find((name) => !found.includes(name) && !name.optional);
    if (missing) {
      const advice =
        missing.imported === "default"
          ? `Write import * as ${missing.local} from "${specifier}".`
          : "If it is a type, write `import type`.";
      throw new SyntaxError(`"${specifier}" has no export named ${missing.imported}. ${advice}`);
    }
    for (const { local, imported } of found) {
      this.bindings.declare("const", local, imported === "*" ? module : module[imported]);
    }
  }
}
