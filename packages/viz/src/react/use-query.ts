import { useEffect, useRef, useState } from "react";
import type * as v from "valibot";
import { parse } from "../data/kind.ts";
import type { Answer } from "../data/state.ts";
import type { Query } from "./view-definition.ts";

const NO_KERNEL = "This needs the kernel: run the cell.";

interface Question<Request, Reply> {
  query: Query | undefined;
  source: string | undefined;
  request: Request | undefined;
  schema: v.GenericSchema<unknown, Reply>;
  /** The latest answer, which lags behind the request for a moment. */
  answer: Answer<Request, Reply> | undefined;
  onAnswer: (answer: Answer<Request, Reply>) => void;
}

async function ask<Request, Reply>(question: Question<Request, Reply>): Promise<Reply> {
  const { query, source, request, schema } = question;
  const reply = source === undefined ? undefined : await query?.(source, request).catch(() => {});
  if (reply === undefined) throw new Error(NO_KERNEL);
  const { failure } = Object(reply) as { failure?: unknown };
  if (typeof failure === "string") throw new Error(failure);
  return parse(schema, reply);
}

/**
 * Asks the kernel whenever `request` is not the one answered, and gives why there is no reply, if
 * there is none. One query is out at a time and the newest goes next, so a drag builds no queue.
 */
export function useQuery<Request, Reply>(question: Question<Request, Reply>): string | undefined {
  const { request, answer, onAnswer } = question;
  const key = JSON.stringify(request);
  const [failed, setFailed] = useState<{ key: string; reason: string }>();
  const isBusy = useRef(false);
  const isAnswered = request === undefined || key === JSON.stringify(answer?.request);
  useEffect(() => {
    if (isAnswered || key === failed?.key || isBusy.current) return;
    isBusy.current = true;
    ask(question)
      .finally(() => (isBusy.current = false))
      .then(
        (reply) => {
          setFailed(undefined);
          onAnswer({ request, reply });
        },
        (error: Error) => setFailed({ key, reason: error.message }),
      );
  });
  return isAnswered ? undefined : failed?.reason;
}
