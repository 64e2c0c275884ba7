import type { BackendName } from "@halfstep/kernel";
import type { ReactNode } from "react";
import { useId, useState } from "react";
import { useSession, useSessionState } from "../session/context.ts";

const SOFTWARE_HINT = "This adapter imitates a GPU on the processor, so it is slower than the CPU.";

export function BackendSwitch(): ReactNode {
  const { runner } = useSession();
  const { name, adapter } = useSessionState((state) => state.backend);
  // A choice takes effect once the running cell has ended.
  const [choice, setChoice] = useState<{ name: BackendName }>();
  const id = useId();

  async function choose(chosen: { name: BackendName }): Promise<void> {
    setChoice(chosen);
    await runner.setBackend(chosen.name);
    setChoice((latest) => (latest === chosen ? undefined : latest));
  }

  return (
    <span className="backend">
      <select
        aria-label="Back end"
        aria-describedby={id}
        title="Where tensors are computed"
        value={choice?.name ?? name}
        onChange={({ target }) => void choose({ name: target.value as BackendName })}
      >
        <option value="cpu">CPU</option>
        <option value="webgpu">WebGPU</option>
      </select>
      <span id={id} className="adapter">
        {choice && "Switching…"}
        {!choice && adapter && <span title={adapter.name}>{adapter.name}</span>}
        {!choice && adapter?.isSoftware && (
          <span className="software" title={SOFTWARE_HINT}>
            software adapter
          </span>
        )}
      </span>
    </span>
  );
}
