// Sync requests that never repeat, so that a server's cache cannot make them look cheaper than they are.
import { post } from './load.js';

/** Stands for a call's number, and has as many digits as each. */
const SERIAL = '1000000000';

/** For each kind whose syncs are cached, an edit that reaches its rendered files and restarts pods. */
const EDITS = {
  PrestoCluster: (spec) => (spec.workerConfig.etcConfig['config.properties'] += `query.max-history=${SERIAL}\n`),
  PravegaCluster: (spec) => (spec.pravega.options['pravegaservice.cache.time.seconds.max'] = SERIAL),
  Hazelcast: (spec) => (spec.properties = { 'hazelcast.operation.call.timeout.millis': SERIAL }),
};

/** Each changes a request in place. */
export const VARIANTS = {
  newSpec({ parent }) {
    EDITS[parent.kind](parent.spec);
    parent.metadata.generation++;
  },
  newParent: ({ parent }) => (parent.metadata.resourceVersion = SERIAL),
  newChild: ({ children }) => (Object.values(Object.values(children)[0])[0].metadata.resourceVersion = SERIAL),
};

/** Returns a function that makes the next request. */
export function numbered(path, body, token, variant) {
  const changed = JSON.parse(body);
  variant(changed);
  const template = post(path, JSON.stringify(changed), token);
  const at = template.indexOf(SERIAL);
  if (at < 0 || at !== template.lastIndexOf(SERIAL)) throw new Error(`a request must hold ${SERIAL} exactly once`);
  let serial = Number(SERIAL);
  return () => {
    const request = Buffer.from(template);
    request.write(String(++serial), at);
    return request;
  };
}
