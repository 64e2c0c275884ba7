// What runs in a task's thread.
import { expose, wrap } from "comlink";
import { LOCAL_DEVICE } from "../graph/device-name.ts";
import { Executor, type Host } from "./executor.ts";
import type { ClientApi, Peer, TaskApi } from "./protocol.ts";
import { VariableTable } from "./variable-table.ts";

/** Makes this thread a task of the cluster at the other end of the port. */
export function serveTask(port: MessagePort): void {
  const executor = new Executor();
  const variables = new VariableTable();
  const client = wrap<ClientApi>(port);
  executor.peers.set(LOCAL_DEVICE, client);

  // `tf.print` belongs in the console of the user's program, or under their cell.
  const printed: string[] = [];
  console.log = (_format, line: string) => void printed.push(line);
  const host: Host = {
    withVariables: (handles, callback) => variables.using(handles, callback),
    flush: () => (printed.length > 0 ? client.print(printed.splice(0)) : undefined),
  };

  const peer: Peer = { report: (...report) => executor.report(...report) };
  const api: TaskApi = {
    ...peer,
    connect(ports) {
      for (const [device, link] of Object.entries(ports)) {
        expose(peer, link);
        executor.peers.set(device, wrap<Peer>(link));
      }
    },
    run: (request) => executor.run(request, host),
    abort: (runId) => executor.abort(runId),
    forget: (planId) => executor.forget(planId),
    listVariables: () =>
      variables.list().map(({ name, dtype, shape }) => ({ name: name.slice(0, -2), dtype, shape })),
  };
  expose(api, port);
}
