import { encodeMessage, FLAGS, type Frame, marker } from './frames.ts';

/** A request's parameters, or the fields of a structure among them. */
export interface Composite {
  /** Those of fixed size, which share the first frame. A number is an int32. */
  readonly fixed: readonly (boolean | number | Buffer)[];
  /** The others, in their own frames. */
  readonly variable: readonly Value[];
}

type Value = string | null | Composite | readonly Value[];

export interface Request extends Composite {
  readonly type: number;
}

const NO_PARTITION = -1;
const SERIALIZATION_VERSION = 1;

export function encodeRequest({ type, fixed, variable }: Request, correlationId: number): Buffer {
  const id = Buffer.alloc(8);
  id.writeBigInt64LE(BigInt(correlationId));
  const payload = Buffer.concat([type, id, NO_PARTITION, ...fixed].map(fixedBytes));
  return encodeMessage([{ flags: FLAGS.unfragmented, payload }, ...variable.flatMap(framesOf)]);
}

function fixedBytes(value: Request['fixed'][number]): Buffer {
  if (typeof value === 'boolean') return Buffer.of(Number(value));
  if (typeof value !== 'number') return value;
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}

function framesOf(value: Value): Frame[] {
  if (value === null) return [marker(FLAGS.null)];
  if (typeof value === 'string') return [{ flags: 0, payload: Buffer.from(value) }];
  const inner =
    'fixed' in value
      ? [{ flags: 0, payload: Buffer.concat(value.fixed.map(fixedBytes)) }, ...value.variable.flatMap(framesOf)]
      : value.flatMap(framesOf);
  return [marker(FLAGS.begin), ...inner, marker(FLAGS.end)];
}

/** The form of protocol 2.0, which every later member takes. A member knows client types only from a fixed list. */
export function authentication(clusterName: string, client: { uuid: string; name: string }): Request {
  const isNull = false;
  const halves = Buffer.from(client.uuid.replaceAll('-', ''), 'hex').swap64();
  const [user, password, labels] = [null, null, []];
  return {
    type: 0x000100,
    fixed: [isNull, halves, Buffer.of(SERIALIZATION_VERSION)],
    variable: [clusterName, user, password, 'NJS', '5.6.0', client.name, labels],
  };
}
