import t from 'tap';
import { inBatch } from '#dist/server/batch.js';

t.test('small bodies go on together, sixteen at a time and in their order; a large one does not wait', async (t) => {
  const work = { underWay: 0, most: 0, order: [] };
  const call = async (name, size) => {
    const body = Buffer.alloc(size);
    if ((await inBatch(body)) === body) work.order.push(name);
    work.most = Math.max(work.most, ++work.underWay);
    await Promise.resolve();
    work.underWay--;
  };
  const small = Array.from({ length: 40 }, (_, index) => index);
  await Promise.all([...small.map((index) => call(index, 10)), call('large', 100_000)]);
  await call('later', 10);
  t.strictSame(work, { underWay: 0, most: 16, order: ['large', ...small, 'later'] });
});
