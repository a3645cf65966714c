import { field, type Static } from '../../kit/index.ts';
import { PORTS } from './names.ts';

const schema = field.block('How the Hazelcast kinds are installed.', {
  mode: field.choice("Who runs the clusters: Keelhook, or the vendor's operator.", ['own', 'vendor']),
  clientPort: field.integer('The port that Keelhook dials on each member. It does not move the members.', 1, 65_535),
  healthPort: field.integer('Likewise, the port on which it asks whether the cluster is safe.', 1, 65_535),
});

export type Settings = Static<typeof schema>;

const defaults: Settings = { mode: 'own', clientPort: PORTS.client, healthPort: PORTS.rest };

export const settings = { schema, defaults };
