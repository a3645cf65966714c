import { REVIEW_TYPE } from '../admission/request.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { splitApiVersion } from '../kit/kube/objects.ts';
import { shellWord } from '../kit/pod/options.ts';
import type { Ports } from '../server/service.ts';

/** Curl lines that work as they stand, from any directory that the server was started in. `certDir` is for TLS. */
export function devBanner(operators: readonly Operator[], address: string, ports: Ports, certDir?: string): string {
  const host = address.includes(':') ? `[${address}]` : address.replace(/^127\.0\.0\.1$/, 'localhost');
  const curl = (port: number, path: string, body?: unknown): string => {
    const hasTls = certDir !== undefined && port === ports.admission;
    const trust = hasTls ? ` --cacert ${shellWord(`${certDir}/ca.crt`)}` : '';
    const data = body === undefined ? '' : ` --data-binary ${shellWord(JSON.stringify(body))}`;
    return `  curl${trust}${data} ${hasTls ? 'https' : 'http'}://${host}:${port}${path}`;
  };
  const lines = ['Keelhook is serving on loopback, with no cluster. Try:', ''];
  const first = operators.find(({ decorates }) => decorates === undefined);
  if (first !== undefined) {
    const { apiVersion, kind } = first.type;
    const object = { apiVersion, kind, metadata: { name: 'demo' } };
    const request = { uid: '1', operation: 'CREATE', kind: { ...splitApiVersion(apiVersion), kind }, object };
    lines.push(
      '  # The children of a manifest. For your own: --data-binary @FILE',
      curl(ports.hooks, `/sync/${first.id}`, object),
      '  # Admission, as the API server asks for it',
      curl(ports.admission, '/validate', { ...REVIEW_TYPE, request }),
    );
  }
  return [...lines, '  # Calls so far', curl(ports.operations, '/metrics'), '', ''].join('\n');
}
