import { useMemo, useState, type ReactNode } from "react";
import { brief, plural } from "../figure/format.ts";
import { Checkbox, Tabs } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { useQuery } from "../react/use-query.ts";
import { elementsSchema, opName, worstOps, type Phase, type PrecisionData } from "./data.ts";
import {
  elementsFigure,
  errorText,
  FEW_OPS,
  opsFigure,
  phasesOf,
  shownOps,
  stepsFigure,
} from "./figure.ts";
import { Findings, SourceLink } from "./Findings.tsx";
import { precisionKind, withFindings } from "./kind.ts";

/** One op: its errors, its line, and a map of its elements. */
function OpDetail(props: KindProps<PrecisionData> & { index: number }): ReactNode {
  const { data, index, width } = props;
  const op = data.ops[index];
  const [wanted, setWanted] = useState<number>();
  const present = data.runs.flatMap((_, at) => (op.errors[at] ? [at] : []));
  const [worst] = worstOps(
    op.errors.map((errors) => ({ errors: [errors] })),
    1,
  );
  const run = [wanted, worst].find((at) => at !== undefined && present.includes(at)) ?? present[0];
  const errors = op.errors[run];
  const request = !errors || errors.elements || !data.source ? undefined : { op: index, run };
  const { latest, failure } = useQuery(props.query, data.source, request, elementsSchema);
  const elements = errors?.elements ?? (failure ? undefined : latest?.reply);
  const map = useMemo(
    () => (elements?.values.length ? elementsFigure(elements, width - 28) : undefined),
    [elements, width],
  );
  if (!errors) return null;
  return (
    <section className="hsv-detail" aria-label={`The chosen op, ${opName(op)}`}>
      <div className="hsv-controls">
        <b>
          {opName(op)} [{op.shape.join(", ")}]
        </b>
        <SourceLink place={op} onReveal={props.onRevealSource} />
        <Tabs
          name="Run"
          value={run}
          options={present}
          labelOf={(at) => data.runs[at].dtype}
          onChange={setWanted}
        />
      </div>
      <p className="hsv-note">
        Relative error: born here {errorText(errors.own)}
        {Number.isFinite(errors.ulps) && ` (at worst ${brief(errors.ulps, 2)} ulps)`}, inherited{" "}
        {errorText(errors.inherited)}, in all {errorText(errors.total)}.
      </p>
      {failure && <p className="hsv-note hsv-alarm">{failure}</p>}
      {map && <Picture figure={map} name="The error of each element" />}
      {map && <Legend items={map.legend} />}
    </section>
  );
}

function PrecisionView(props: KindProps<PrecisionData>): ReactNode {
  const { data, width } = props;
  const [showAll, setShowAll] = useState(false);
  const [picked, setPicked] = useState<number>();
  const [wantedPhase, setPhase] = useState<Phase>();
  const phases = phasesOf(data);
  const phase = phases.find((each) => each === wantedPhase) ?? phases.at(-1);
  const shown = useMemo(() => shownOps(data, showAll ? Infinity : FEW_OPS), [data, showAll]);
  const chosen = shown.find((at) => at === picked) ?? worstOps(data.ops, 1).at(0);
  const byOp = useMemo(
    () => (data.runs.length > 0 ? opsFigure(data, shown, width, chosen) : undefined),
    [data, shown, width, chosen],
  );
  const byStep = useMemo(() => phase && stepsFigure(data, phase, width), [data, phase, width]);
  const count = data.findings?.length ?? 0;
  return (
    <Frame
      title={data.title || (byOp ? "Error against float64" : plural(count, "finding"))}
      name="Precision"
      figure={() =>
        withFindings(
          data,
          [byOp, byStep].filter((each) => each !== undefined),
          width,
        )
      }
      sheet={() => precisionKind.sheet(data)}
      text={precisionKind.text(data)}
    >
      {data.findings && <Findings findings={data.findings} onReveal={props.onRevealSource} />}
      {byOp && (
        <>
          <div className="hsv-controls">
            <Legend items={byOp.legend} />
            {data.ops.length > FEW_OPS && (
              <Checkbox
                name={`All ${data.ops.length} ops, not the worst ${FEW_OPS}`}
                checked={showAll}
                onChange={setShowAll}
              />
            )}
          </div>
          <Picture figure={byOp} name="Error by op" onPick={([, row]) => setPicked(shown[row])} />
        </>
      )}
      {chosen !== undefined && <OpDetail {...props} index={chosen} />}
      {phase && byStep && (
        <>
          <div className="hsv-controls">
            <Tabs name="Part of the step" value={phase} options={phases} onChange={setPhase} />
            <Legend items={byStep.legend} />
          </div>
          <Picture figure={byStep} name="Error by training step" />
        </>
      )}
    </Frame>
  );
}

export default viewOf(precisionKind, PrecisionView);
