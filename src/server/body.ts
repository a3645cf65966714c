import type { FastifyRequest } from 'fastify';
import { KeelhookError } from '../kit/errors.ts';

export function bodyOf({ body }: FastifyRequest): Buffer {
  if (!Buffer.isBuffer(body) || body.length === 0) throw new KeelhookError('MalformedRequest', 'the body is empty');
  return body;
}

export function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch (error) {
    // The parser's own message quotes the input.
    const [position = ''] = / at position \d+/.exec(String(error)) ?? [];
    throw new KeelhookError('MalformedRequest', `the body is not valid JSON${position}`);
  }
}
