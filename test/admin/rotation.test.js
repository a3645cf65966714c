import t from 'tap';
import { credentialSteps } from '#dist/admin/install/rotation.js';
import { certificatesIn, daysLeft, isTrusted } from '#dist/pki/certificate-checks.js';

const HOST = 'keelhook.keelhook.svc';
const NOW = new Date('2026-01-01');
const NO_PAIR = { certificate: '', key: '' };
const NONE = { authority: NO_PAIR, trusted: '', serving: NO_PAIR, token: '', previousToken: '' };

const later = (days) => new Date(NOW.getTime() + days * 86_400_000);
const steps = async (stored, rotation = {}, now = NOW) =>
  (await credentialSteps(stored, HOST, rotation, now)).map(({ credentials }) => credentials);
const [installed] = await steps(NONE);

/** Pods get each state before their callers do, so callers are on the same state or on the one before. */
function assertNoCallFails(t, states, now = NOW) {
  for (const [index, pods] of states.entries()) {
    for (const callers of states.slice(Math.max(index - 1, 0), index + 1)) {
      t.ok(isTrusted(pods.serving.certificate, callers.trusted, now), `state ${index}: the certificate is trusted`);
      t.ok(
        [pods.token, ...pods.previousToken.split('\n')].includes(callers.token),
        `state ${index}: the token is accepted`,
      );
    }
  }
}

t.test('good credentials are kept', async (t) => {
  t.strictSame(await steps(installed, {}, later(700)), [installed]);
  const foreign = { ...installed, authority: NO_PAIR };
  t.strictSame(await steps(foreign), [foreign], "also a certificate from someone else's CA");
});

t.test('a certificate near its end, or past it, is renewed by the same CA', async (t) => {
  for (const now of [later(800), later(900)]) {
    const [renewed, ...more] = await steps(installed, {}, now);
    t.strictSame([{ ...renewed, serving: NO_PAIR }, more], [{ ...installed, serving: NO_PAIR }, []]);
    t.ok(daysLeft(renewed.serving.certificate, now) > 800);
  }
});

t.test('a rotation fails no call, and leaves nothing old trusted', async (t) => {
  for (const rotation of [{ rotateCa: true }, { rotateToken: true }, { rotateCa: true, rotateToken: true }]) {
    const states = [installed, ...(await steps(installed, rotation))];
    assertNoCallFails(t, states);
    const { token, previousToken, trusted } = states.at(-1);
    t.strictSame(
      [token !== installed.token, previousToken, !isTrusted(installed.serving.certificate, trusted, NOW)],
      [rotation.rotateToken ?? false, '', rotation.rotateCa ?? false],
    );
  }
});

t.test('the next run finishes a rotation that was interrupted', async (t) => {
  const [widened, switched] = await steps(installed, { rotateCa: true, rotateToken: true });
  for (const [callers, stored] of [
    [installed, widened],
    [widened, switched],
  ]) {
    const states = await steps(stored);
    assertNoCallFails(t, [callers, ...states]);
    t.strictSame([certificatesIn(states.at(-1).trusted).length, states.at(-1).previousToken], [1, '']);
  }
});

t.test('without the key of the CA, a renewal becomes a rotation', async (t) => {
  const stored = { ...installed, authority: NO_PAIR };
  const states = await steps(stored, {}, later(800));
  t.equal(states.length, 3);
  assertNoCallFails(t, [stored, ...states], later(800));
});
