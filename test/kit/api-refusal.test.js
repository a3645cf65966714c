import t from 'tap';
import { refusal } from '#dist/cluster/client.js';

const causeOf = (message) => refusal(500, JSON.stringify({ message })).message;

t.test("an API server's 500 keeps its cause", async (t) => {
  for (const message of [
    'etcdserver: request timed out',
    'Internal error occurred: failed calling webhook "v.example.com": failed to call webhook: Post "https://v.ops.svc:443/": no endpoints available for service "v"',
    'conversion webhook for example.com/v1, Kind=A failed: Post "https://v.ops.svc:443/convert": connection refused',
  ]) {
    t.equal(causeOf(message), `the API server answered 500: ${message}`);
  }
  t.equal(refusal(500, '<html>').message, 'the API server answered 500');
});

t.test('but not a value that it repeats', async (t) => {
  for (const value of [', got hunter2', ': "hunter2"', ' &{hunter2}', ' map[a:hunter2]', ' ...|hunter2|...']) {
    const cause = causeOf(`.data.password: expected string${value}`);
    t.match(cause, '500: .data.password: expected string');
    t.notMatch(cause, 'hunter2');
  }
});
