import { REVIEW_TYPE } from '../admission/request.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { splitApiVersion } from '../kit/kube/objects.ts';
import { shellWord } from '../kit/pod/options.ts';
import type { Ports } from '../server/service.ts';

/** Curl lines that work as they stand, from any directory that the server was started in. */
export function devBanner(operators: readonly Operator[], address: string, ports: Ports, certDir: string): string {
  const host = address.includes(':') ? `[${address}]` : address.replace(/^127\.0\.0\.1$/, 'localhost');
  const lines = ['Keelhook is serving on loopback, with no cluster. Try:', ''];
  const [first] = operators;
  if (first !== undefined) {
    const { apiVersion, kind, plural } = first.type;
    const object = { apiVersion, kind, metadata: { name: 'demo' } };
    const request = { uid: '1', operation: 'CREATE', kind: { ...splitApiVersion(apiVersion), kind }, object };
    const review = shellWord(JSON.stringify({ ...REVIEW_TYPE, request }));
    lines.push(
      '  # The children of a manifest. For your own: --data-binary @FILE',
      `  curl --data-binary ${shellWord(JSON.stringify(object))} http://${host}:${ports.hooks}/sync/${plural}`,
      '  # Admission, as the API server asks for it',
      `  curl --cacert ${shellWord(`${certDir}/ca.crt`)} --data-binary ${review} https://${host}:${ports.admission}/validate`,
    );
  }
  return [...lines, '  # Calls so far', `  curl http://${host}:${ports.operations}/metrics`, '', ''].join('\n');
}
