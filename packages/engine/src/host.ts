// What the kernel and the views need from the engine. None of it is published.
export { setInterruptCheck } from "./numeric/interrupt.ts";
