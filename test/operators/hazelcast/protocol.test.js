import assert from 'node:assert/strict';
import { once } from 'node:events';
import fc from 'fast-check';
import t from 'tap';
import { withSession } from '#dist/operators/hazelcast/protocol/connection.js';
import * as frames from '#dist/operators/hazelcast/protocol/frames.js';
import { authentication, encodeRequest } from '#dist/operators/hazelcast/protocol/requests.js';
import { headerOf } from '#dist/operators/hazelcast/protocol/responses.js';
import { structureKinds } from '#dist/operators/hazelcast/structures/kinds.js';
import { errorResponse, fakeMember, listen, response, uuidOf, welcome } from '#support/hazelcast/fake.js';
import { SEED } from '#support/inputs/arbitraries.js';

const { encodeMessage, FLAGS, MAX_MESSAGE_BYTES, MessageReader, MAX_FRAMES } = frames;
const [NULL, LAST_NULL] = ['060000000004', '060000000024'];
const [replicatedMap] = structureKinds;
const REQUEST = replicatedMap.request('rm', { inMemoryFormat: 'BINARY', asyncFillup: false });

const hexOf = (request, id) => encodeRequest(request, id).toString('hex');
const check = (t, property, numRuns = 300) => t.resolves(fc.assert(property, { seed: SEED, numRuns }));
const askAt = (port, signal = new AbortController().signal) =>
  withSession({ host: '127.0.0.1', port, clusterName: 'dev' }, signal, async ({ member, ask }) => {
    await ask(REQUEST);
    return member;
  });

function header(length, flags = FLAGS.unfragmented) {
  const bytes = Buffer.alloc(6);
  bytes.writeInt32LE(length);
  bytes.writeUInt16LE(flags, 4);
  return bytes;
}

function cut(bytes, points) {
  const ends = [...points.map((point) => point % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

function readAll(chunks, reader = new MessageReader()) {
  return chunks.flatMap((chunk) => [...reader.read(chunk)]);
}

const payloads = fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes));
const laterFrames = fc.record({ flags: fc.constantFrom(0, FLAGS.begin, FLAGS.end, FLAGS.null), payload: payloads });
const messages = fc
  .tuple(payloads, fc.array(laterFrames, { maxLength: 5 }))
  .map(([payload, rest]) => encodeMessage([{ flags: FLAGS.unfragmented, payload }, ...rest]));
const cuts = fc.array(fc.nat(), { maxLength: 30 });

t.test("the protocol project's vectors", async (t) => {
  const { type, variable } = replicatedMap.request('localhost', { inMemoryFormat: 'localhost' });
  const first = '1c00000000c000061b000000000000000000ffffffff010119000000';
  t.equal(
    hexOf({ type, fixed: [true, true, 25], variable: variable.with(2, 'localhost') }, 0),
    first + '0f00000000006c6f63616c686f7374'.repeat(3) + NULL + NULL + LAST_NULL,
  );
  const answers = readAll([Buffer.from('1300000000e001061b00000000000000000000', 'hex')]);
  t.strictSame(answers.map(headerOf), [{ type: type + 1, correlationId: 0n }]);
});

t.test("the official client's bytes", async (t) => {
  const policy = Buffer.from('com.hazelcast.spi.merge.PutIfAbsentMergePolicy').toString('hex');
  const add = ['1c00000000c000061b000200000000000000ffffffff000164000000', '080000000000726d'];
  t.equal(
    hexOf(REQUEST, 2),
    [...add, '0c000000000042494e415259', `340000000000${policy}`, NULL, NULL, LAST_NULL].join(''),
  );
  const hello = [
    '2800000000c0000100000100000000000000ffffffff000100000000000000020000000000000001',
    ...['090000000000646576', NULL, NULL, '0900000000004e4a53', '0b0000000000352e362e30', '07000000000063'],
    ...['060000000010', '060000000028'],
  ];
  t.equal(hexOf(authentication('dev', { uuid: '00000000-0000-0001-0000-000000000002', name: 'c' }), 1), hello.join(''));
});

t.test('messages come out whole, however they are split or joined', (t) =>
  check(
    t,
    fc.asyncProperty(fc.array(messages, { maxLength: 4 }), cuts, async (sent, points) => {
      assert.deepEqual(readAll(cut(Buffer.concat(sent), points)).map(encodeMessage), sent);
    }),
  ),
);

t.test('a truncated message never comes out', (t) =>
  check(
    t,
    fc.asyncProperty(messages, messages, fc.nat(), cuts, async (whole, broken, end, points) => {
      const bytes = Buffer.concat([whole, broken.subarray(0, end % broken.length)]);
      assert.deepEqual(readAll(cut(bytes, points)).map(encodeMessage), [whole]);
    }),
  ),
);

t.test('an impossible or oversized length fails on its header alone', (t) => {
  const lengths = fc.oneof(fc.integer({ max: 5 }), fc.integer({ min: MAX_MESSAGE_BYTES + 1 }));
  return check(
    t,
    fc.asyncProperty(messages, lengths, cuts, async (before, length, points) => {
      const reader = new MessageReader();
      const chunks = cut(Buffer.concat([before, header(length)]), points);
      assert.throws(() => readAll(chunks, reader), { name: 'ProtocolError' });
      assert.equal(reader.heldBytes, 0);
    }),
  );
});

t.test('a message that never ends fails within the memory bound', (t) =>
  check(
    t,
    fc.asyncProperty(fc.oneof(fc.nat(60), fc.nat(400_000)), async (size) => {
      const [reader, frame] = [new MessageReader(), Buffer.concat([header(6 + size), Buffer.alloc(size)])];
      const fitting = Math.min(MAX_FRAMES, Math.floor(MAX_MESSAGE_BYTES / frame.length));
      assert.deepEqual(readAll(Array(fitting).fill(frame), reader), []);
      assert.throws(() => readAll([frame], reader), /too large/);
      assert.equal(reader.heldBytes, fitting * frame.length);
    }),
    30,
  ),
);

t.test('whatever a peer sends before it hangs up, a session answers or fails with a cause', async (t) => {
  let chunks;
  const port = await listen(t, async (socket) => {
    socket.resume();
    for (const chunk of chunks) await new Promise((resolve) => socket.write(chunk, resolve));
    socket.end();
  });
  const outcomeOf = (bytes, points) => {
    chunks = cut(bytes, points);
    return askAt(port).catch((error) => error);
  };
  const accepted = Buffer.concat([welcome(), response(REQUEST.type + 1, 2)]);
  const refused = Buffer.concat([welcome(), errorResponse(2, [32, 'Invalid', 'no'])]);
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  await check(
    t,
    fc.asyncProperty(fc.constantFrom(accepted, refused), fc.nat(), damage, cuts, async (bytes, end, hits, points) => {
      assert.equal((await outcomeOf(accepted, points)).uuid, uuidOf(1));
      assert.match((await outcomeOf(bytes.subarray(0, end % bytes.length), points)).message, /closed the connection/);
      const damaged = Buffer.from(bytes);
      for (const [at, value] of hits) damaged[at % damaged.length] = value;
      const outcome = await outcomeOf(damaged, points);
      assert.ok(outcome.uuid ?? ['ProtocolError', 'Refusal'].includes(outcome.name), outcome);
    }),
    150,
  );
});

t.test('a peer that stalls anywhere is left at the deadline, and its connection closed', async (t) => {
  const conversation = Buffer.concat([welcome(), response(REQUEST.type + 1, 2)]);
  let onSocket;
  const port = await listen(t, (socket) => onSocket(socket));
  await check(
    t,
    fc.asyncProperty(fc.nat(conversation.length - 1), async (end) => {
      const deadline = new AbortController();
      let closed;
      onSocket = (socket) => {
        closed = once(socket, 'close').catch(() => {});
        socket.once('data', () =>
          socket.write(conversation.subarray(0, end), () => setImmediate(() => deadline.abort())),
        );
      };
      await assert.rejects(askAt(port, deadline.signal), { name: 'AbortError' });
      await closed;
    }),
    50,
  );
});

t.test('events, answers to other requests and extra frames are passed over', async (t) => {
  const event = response(0, 2, { flags: FLAGS.event });
  const extra = { fixed: [Buffer.alloc(9)], frames: [frames.marker(FLAGS.null)] };
  const answer = (type, id) => Buffer.concat([event, errorResponse(77, [32, 'X', 'y']), response(type + 1, id, extra)]);
  const { port } = await fakeMember(t, { answer, member: 3, cluster: 4, version: '5.5.0' });
  t.strictSame(await askAt(port), { uuid: uuidOf(3), clusterUuid: uuidOf(4), version: '5.5.0' });
});

t.test('errors', async (t) => {
  const failureOf = async (options) => askAt((await fakeMember(t, options)).port).catch((error) => error);
  const after = (...causes) => failureOf({ answer: (_type, id) => errorResponse(id, ...causes) });
  for (const code of [23, 32, 61, 64]) {
    const error = await after([17, 'Wrapper', null], [code, 'Inner', 'first\nsecond']);
    t.strictSame([error.name, error.message], ['Refusal', 'first second'], `${code} is final, even as a cause`);
  }
  t.equal((await after([32, 'Inner', null])).message, 'Inner');
  t.equal((await after([32, 'Inner', 'x'.repeat(50_000)])).message.length, 2000);
  const passing = await after([21, 'NotActive', 'call 4711']);
  t.strictSame([passing.name, passing.message], ['ProtocolError', 'the member answered with NotActive']);
  t.match((await failureOf({ status: 1 })).message, 'another cluster name');
  t.match((await failureOf({ answer: (_type, id) => response(5, id) })).message, 'of another type');
  t.match((await failureOf({ answer: () => header(6, 0x8000) })).message, 'in fragments');
});
