import { formatOf } from "@halfstep/engine/formats";
import { useMemo, type CSSProperties, type ReactNode } from "react";
import { neighbour } from "../data/floats.ts";
import { storeNumber } from "../data/numbers.ts";
import { brief } from "../figure/format.ts";
import { Select } from "../react/controls.tsx";
import { Frame } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { viewOf, type KindProps } from "../react/view-definition.ts";
import { numberLine } from "./figure.ts";
import { bitsKind } from "./kind.ts";
import { describeFields, factsOf, flipBit, shownBits, storedValue } from "./model.ts";
import type { BitsData, BitsState } from "./model.ts";

/** Reads what people type: "1e-8", "-inf", "1/3", "2^-14". */
export function parseNumber(text: string): number | undefined {
  const plain = text.trim().toLowerCase().replaceAll("−", "-");
  if (plain === "nan") return NaN;
  const [, sign, left, operator, right] =
    /^([+-]?)([^/^*]*)(?:(\/|\^|\*\*)(.*))?$/.exec(plain) ?? [];
  const read = (part = ""): number =>
    /^(inf|infinity|∞)$/.test(part) ? Infinity : part.trim() === "" ? NaN : Number(part);
  const a = read(left);
  const b = read(right);
  const size = operator === undefined ? a : operator === "/" ? a / b : a ** b;
  if (Number.isNaN(size)) return undefined;
  return sign === "-" ? -size : size;
}

const spell = (value: number): string => (Object.is(value, -0) ? brief(value) : String(value));

function BitsView({
  data: given,
  width,
  state,
  update,
}: KindProps<BitsData, BitsState>): ReactNode {
  const data = useMemo(() => shownBits(given, state), [given, state]);
  const { typed } = state;
  const setValue = (value: number, text?: string): void =>
    update({ value: storeNumber(value), code: undefined, typed: text });
  const setDtype = (dtype: string): void => update({ dtype, code: undefined });
  function flip(place: number): void {
    const { value, code } = flipBit(data, place);
    update({ value: storeNumber(value), code: code?.toString(2), typed: undefined });
  }
  const figure = useMemo(() => numberLine(data, width), [data, width]);
  const invalid = typed !== undefined && parseNumber(typed) === undefined;

  const controls = (
    <div className="hsv-controls">
      <label className="hsv-field">
        <span>Number</span>
        <input
          size={20}
          spellCheck={false}
          value={typed ?? spell(data.value)}
          aria-invalid={invalid}
          onChange={({ target }) => setValue(parseNumber(target.value) ?? data.value, target.value)}
        />
      </label>
      <Select name="Format" value={data.dtype} options={data.dtypes} onChange={setDtype} />
      <div className="hsv-field">
        {([-1, 1] as const).map((side) => {
          const next = neighbour(formatOf(data.dtype), storedValue(data), side);
          return (
            <button
              key={side}
              type="button"
              disabled={next === undefined}
              onClick={() => setValue(next ?? data.value)}
            >
              {side < 0 ? "Step down" : "Step up"}
            </button>
          );
        })}
      </div>
    </div>
  );
  return (
    <Frame name={`The bits of a ${data.dtype}`} lead={controls}>
      {invalid && <p className="hsv-note hsv-alarm">Type a number, such as 0.1, 1/3 or 2^-14.</p>}
      <div className="hsv-fields">
        {describeFields(data).map(({ name, color, bits, top, meaning }) => (
          <fieldset key={name} style={{ "--hsv-field": color } as CSSProperties}>
            <legend>{name}</legend>
            <div>
              {Array.from(bits, (bit, at) => (
                <button
                  key={at}
                  type="button"
                  aria-label={`${name} bit ${bits.length - 1 - at}: ${bit}`}
                  aria-pressed={bit === "1"}
                  onClick={() => flip(top - at)}
                >
                  {bit}
                </button>
              ))}
            </div>
            <p className="hsv-note">{meaning}</p>
          </fieldset>
        ))}
      </div>
      <dl className="hsv-facts" aria-live="polite">
        {factsOf(data).map(([name, text, remark]) => [
          <dt key={name}>{name}</dt>,
          <dd key={`${name}:`}>
            <code className="hsv-aside-after">{text}</code>{" "}
            <span className="hsv-aside">{remark}</span>
          </dd>,
        ])}
      </dl>
      <Picture
        figure={figure}
        name="The number in each format"
        onPick={([, row]) => setDtype(data.dtypes[row])}
      />
      <Legend items={figure.legend} />
    </Frame>
  );
}

export default viewOf(bitsKind, BitsView);
