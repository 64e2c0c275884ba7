import { useState, type ReactNode } from "react";
import { dtypeColor, dtypeIn } from "../figure/colors.ts";

/** Text that gets its dtype's dot if it begins with a dtype. */
export function Named({ children }: { children: string }): ReactNode {
  const dtype = dtypeIn(children);
  if (dtype === undefined || !children.startsWith(dtype)) return children;
  return (
    <>
      <span className="hsv-dtype">
        <i className="hsv-dot" style={{ background: dtypeColor(dtype) }} />
        {dtype}
      </span>
      {children.slice(dtype.length)}
    </>
  );
}

/** A region that scrolls, which the keyboard must be able to reach. */
export function Scroller({ name, children }: { name: string; children: ReactNode }): ReactNode {
  const focusable = { role: "group", tabIndex: 0, "aria-label": name };
  return (
    <div className="hsv-scroll" {...focusable}>
      {children}
    </div>
  );
}

interface ChoiceProps<Value> {
  name: string;
  value: Value;
  options: readonly Value[];
  labelOf?: (option: Value) => string;
  onChange: (value: Value) => void;
}

export function Select<Value>(props: ChoiceProps<Value>): ReactNode {
  const { options, labelOf = String } = props;
  return (
    <label className="hsv-field">
      <span>{props.name}</span>
      <select
        aria-label={props.name}
        value={options.indexOf(props.value)}
        onChange={({ target }) => props.onChange(options[Number(target.value)])}
      >
        {options.map((option, at) => (
          <option key={at} value={at}>
            {labelOf(option)}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Tabs<Value>(props: ChoiceProps<Value>): ReactNode {
  const { labelOf = String } = props;
  if (props.options.length < 2) return null;
  return (
    <fieldset className="hsv-tabs" aria-label={props.name}>
      {props.options.map((option, at) => (
        <button
          key={at}
          type="button"
          aria-pressed={option === props.value}
          onClick={() => props.onChange(option)}
        >
          <Named>{labelOf(option)}</Named>
        </button>
      ))}
    </fieldset>
  );
}

interface SliderProps {
  name: string;
  value: number;
  min?: number;
  max: number;
  step?: number;
  /** The value in words, where it is not the slider's own number. */
  text?: string;
  /** Stands in for the name on screen. */
  caption?: ReactNode;
  disabled?: boolean;
  onChange: (value: number) => void;
}

/** A track has about this many pixels on a phone, so a pointer cannot pick from more values. */
const MOST_POSITIONS = 100;

function ExactValue({ name, value, min = 0, max, disabled, onChange }: SliderProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      type="number"
      required
      {...{ min, max, disabled }}
      value={typed ?? value}
      style={{ width: `calc(${String(max).length}ch + 38px)` }}
      aria-label="Exact value"
      title={name}
      onChange={({ target }) => {
        setTyped(target.validity.valid ? undefined : target.value);
        if (target.validity.valid) onChange(target.valueAsNumber);
      }}
      onBlur={() => setTyped(undefined)}
    />
  );
}

export function Slider(props: SliderProps): ReactNode {
  const { name, text, caption = name, onChange, ...range } = props;
  const reading = text ?? String(props.value);
  const isLong = range.max - (range.min ?? 0) > MOST_POSITIONS;
  return (
    <label className="hsv-field hsv-grow">
      <span>{caption}</span>
      <input
        type="range"
        {...range}
        aria-label={name}
        aria-valuetext={text}
        onChange={({ target }) => onChange(target.valueAsNumber)}
      />
      {isLong && <ExactValue {...props} />}
      {(!isLong || reading !== String(props.value)) && <span className="hsv-value">{reading}</span>}
    </label>
  );
}

interface CheckboxProps {
  name: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ name, checked, onChange }: CheckboxProps): ReactNode {
  return (
    <label className="hsv-field">
      <input type="checkbox" checked={checked} onChange={() => onChange(!checked)} />
      <span>{name}</span>
    </label>
  );
}
