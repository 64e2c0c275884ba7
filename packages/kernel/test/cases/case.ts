// Each case's cells run in order. The last gives `result` as text, or throws `error` at `line`.

export interface CellCase {
  name: string;
  cells: string[];
  result?: string;
  error?: string;
  line?: number;
  message?: string;
}

export const gives = (name: string, result: string | undefined, ...cells: string[]): CellCase => ({
  name,
  cells,
  result,
});
export const throws = (
  name: string,
  error: string,
  line: number,
  ...cells: string[]
): CellCase => ({ name, cells, error, line });
export const says = (message: string, error: string, ...cells: string[]): CellCase => ({
  name: message,
  cells,
  error,
  message,
});
