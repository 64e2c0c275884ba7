import { expect } from "vitest";
import { last } from "../shown.ts";
import type { LessonChecks } from "../suite.ts";

export const checks: LessonChecks = {
  claims: {
    "gaps double, float16 has the lower floor and bfloat16 the longer reach"({ first }) {
      expect(first.bits.text("bits")).toContain("Stored exactly: 0.0999755859375");
      expect(first.values.curves.float6_e3m2fn).toHaveLength(32);

      const { float32, float16, bfloat16 } = first.error.curves;
      expect([float16[0], last(float16)]).toEqual([1, Infinity]);
      expect(bfloat16[40] / float16[40]).toBeCloseTo(8, 0);
      for (const level of [float32, bfloat16]) {
        expect(Math.max(...level) / Math.min(...level)).toBeLessThan(2);
      }
    },
  },
  exercises: {
    async "the first whole number that bfloat16 cannot hold"(reader) {
      const exactAt = async (value: number) =>
        (await reader.move("Whole number", value)).whole.column("exact");
      expect(await exactAt(256)).toEqual({ float16: "true", bfloat16: "true" });
      expect(await exactAt(257)).toEqual({ float16: "true", bfloat16: "false" });
      expect((await exactAt(2047)).float16).toBe("true");
      expect((await exactAt(2049)).float16).toBe("false");
    },
  },
};
