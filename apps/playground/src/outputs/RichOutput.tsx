import { CONTROL_MIME, DOWNLOAD_MIME, PROGRESS_MIME } from "@halfstep/kernel";
import type { Control, Download, MimeBundle, Progress } from "@halfstep/kernel";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { lazy, Suspense, useCallback } from "react";
import type { ReactNode } from "react";
import { imageAddress } from "../markup/images.ts";
import { Markup } from "../markup/Markup.tsx";
import { useSession, useSessionState } from "../session/context.ts";
import { Fallback } from "./Fallback.tsx";
import { TextOutput } from "./TextOutput.tsx";
import { ControlView, DownloadView, ProgressView } from "./widgets.tsx";

const View = lazy(async () => ({ default: (await import("@halfstep/viz")).View }));

interface Props {
  cellId: string;
  data: MimeBundle;
  metadata: Record<string, unknown>;
}

function Figure({ cellId, view }: { cellId: string; view: unknown }): ReactNode {
  const session = useSession();
  const isLive = useSessionState((state) => state.runs.has(cellId) || state.runningId === cellId);
  const query = useCallback(
    (id: string, request: unknown) => session.runner.connect().query(id, request),
    [session],
  );
  const reveal = useCallback(
    ({ file, line }: { file: string; line: number }) => session.reveal(file, line),
    [session],
  );
  return (
    <Suspense fallback={<div className="figure-placeholder" />}>
      <View data={view} query={isLive ? query : undefined} onRevealSource={reveal} />
    </Suspense>
  );
}

/** The best of the forms that any notebook program could have written. */
function Standard({ data, metadata }: Omit<Props, "cellId">): ReactNode {
  const text = (type: string): string | undefined =>
    typeof data[type] === "string" ? data[type] : undefined;
  const html = text("text/html");
  if (html !== undefined) return <Markup syntax="html" source={html} />;
  const markdown = text("text/markdown") ?? text("text/latex");
  if (markdown !== undefined) return <Markup syntax="markdown" source={markdown} />;
  const image = imageAddress(data);
  const plain = text("text/plain");
  if (image !== undefined) {
    const size = (metadata["image/png"] ?? metadata["image/jpeg"]) as { width?: unknown } | null;
    const width = typeof size?.width === "number" ? size.width : undefined;
    return <img className="picture" src={image} alt={plain ?? "A picture"} width={width} />;
  }
  const json = data["application/json"];
  if (json !== undefined) return <TextOutput text={JSON.stringify(json, null, 2)} />;
  if (plain !== undefined) return <TextOutput text={plain} />;
  const types = Object.keys(data).join(", ");
  return types && <p className="quiet">This output ({types}) is kept, but cannot be shown here.</p>;
}

function ownView({ cellId, data }: Props): ReactNode {
  if (VIEW_MIME_TYPE in data) return <Figure cellId={cellId} view={data[VIEW_MIME_TYPE]} />;
  if (PROGRESS_MIME in data) return <ProgressView progress={data[PROGRESS_MIME] as Progress} />;
  if (DOWNLOAD_MIME in data) return <DownloadView download={data[DOWNLOAD_MIME] as Download} />;
  const control = data[CONTROL_MIME] as Control | null | undefined;
  return control && <ControlView key={control.id} cellId={cellId} control={control} />;
}

export function RichOutput(props: Props): ReactNode {
  const standard = <Standard data={props.data} metadata={props.metadata} />;
  return (
    <Fallback subject={props.data} instead={standard}>
      {ownView(props) ?? standard}
    </Fallback>
  );
}
