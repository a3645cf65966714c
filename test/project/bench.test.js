import t from 'tap';
import { parseReview } from '#dist/admission/request.js';
import { review } from '#dist/admission/review.js';
import { runHook } from '#dist/hooks/pipeline.js';
import { parseHookRequest } from '#dist/hooks/request.js';
import { SyncCache } from '#dist/hooks/sync-cache.js';
import { operators } from '#dist/operators/index.js';
import { verdict } from '../../bench/lib/report.js';
import { prestoReview } from '../../bench/lib/review.js';
import { numbered, VARIANTS } from '../../bench/lib/variants.js';
import { examples, syncBody } from '../../bench/lib/worlds.js';

t.test("the benchmark's review is defaulted, and breaks no rule", async (t) => {
  const request = parseReview(JSON.parse(prestoReview('demo')));
  const { response: mutated } = await review('mutate', request, { operators });
  t.equal(JSON.parse(Buffer.from(mutated.patch, 'base64')).length, 6);
  t.match(await review('validate', request, { operators }), { response: { allowed: true, warnings: undefined } });
});

t.test("the benchmark's syncs are planned, not held, and change no status", async (t) => {
  for (const example of examples()) {
    const { operator } = example;
    const request = parseHookRequest(operator, JSON.parse(await syncBody(example)));
    const { reply, held } = await runHook({ operator, hook: 'sync', request, now: new Date() });
    t.strictSame({ held, status: reply.status }, { held: undefined, status: request.storedStatus }, operator.type.kind);
  }
});

t.test("the cache knows nothing of the benchmark's new specs, and only the parent when a child changes", async (t) => {
  for (const example of examples().filter(({ operator }) => operator.isCacheable)) {
    const { operator } = example;
    const [settled, cache] = [await syncBody(example), new SyncCache()];
    const answer = async (http) => {
      const body = http.subarray(http.indexOf('\r\n\r\n') + 4);
      const request = parseHookRequest(operator, JSON.parse(body));
      const known = cache.forCall(operator, request, body);
      const { reply, held, isCached } = await runHook({
        operator,
        hook: 'sync',
        request,
        now: new Date(),
        cache: known,
      });
      return { children: reply.children, seen: { held, isCached, isKnownValid: known.isKnownValid } };
    };
    for (const [name, variant] of Object.entries(VARIANTS)) {
      const next = numbered('/', settled, '', variant);
      const [first, second] = [await answer(next()), await answer(next())];
      const label = `${operator.type.kind}, ${name}`;
      t.strictSame(second.seen, { held: undefined, isCached: undefined, isKnownValid: name === 'newChild' }, label);
      if (name === 'newSpec') t.strictNotSame(second.children, first.children, `${label}: other children`);
    }
  }
});

t.test('a target is judged by the median', async (t) => {
  t.equal(verdict('', [1, 2, 9], { atMost: 2 }).Result, 'met');
  t.equal(verdict('', [1, 3, 9], { atMost: 2 }).Result, '**missed**');
  t.equal(verdict('', [1, 4, 9], { atLeast: 5 }).Result, '**missed**');
  t.equal(verdict('', [1, 5, 9], { atLeast: 5 }).Result, 'met');
});
