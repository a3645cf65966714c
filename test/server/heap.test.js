import t from 'tap';
import { ceilingsFor } from '#dist/server/heap.js';

t.test("the memory ceilings follow the heap and the pod's limit", async (t) => {
  const inMib = (...limits) =>
    Object.values(ceilingsFor(...limits.map((one) => one * 2 ** 20))).map((one) => one / 2 ** 20);
  t.strictSame(inMib(268, 512), [208, 432]);
  t.strictSame(inMib(268, Infinity), [208, 432]);
  t.strictSame(inMib(128, 256), [104, 216]);
  t.strictSame(inMib(268, 256), [208, 216], 'a lowered limit counts also if the flags stay');
  t.strictSame(inMib(1024, 2048), [512, 736]);
});
