import { readOpenMap } from '../../protocol/responses.ts';
import { defineStructure } from '../kind.ts';
import { addRequest, inspectRequest, mapEntry, updateRequest } from './encoding.ts';
import { checkMap, enterpriseFields } from './rules.ts';
import { FORMATS, mapSpec, withMapDefaults } from './schema.ts';

export const map = defineStructure({
  kind: 'Map',
  plural: 'maps',
  schema: mapSpec,
  withDefaults: withMapDefaults,
  declarations: { id: 'maps.hazelcast.com', holdsUnknownFields: true },
  // The vendor adds a WAN reference to each map, so a member would refuse whichever definition came second.
  isLeftToVendor: true,
  rules: checkMap,
  enterpriseFields,
  section: 'map',
  entry: mapEntry,
  request: addRequest,
  editing: {
    fields: ['timeToLiveSeconds', 'maxIdleSeconds', 'eviction'],
    async apply(name, spec, { ask }) {
      await ask(updateRequest(name, spec));
      const open = readOpenMap(await ask(inspectRequest(name)));
      const matches = {
        backupCount: open.backupCount === spec.backupCount,
        asyncBackupCount: open.asyncBackupCount === spec.asyncBackupCount,
        inMemoryFormat: FORMATS[open.format] === spec.inMemoryFormat,
        // Clients may add more.
        indexes: (open.indexCount ?? Infinity) >= (spec.indexes?.length ?? 0),
      };
      return Object.entries(matches).flatMap(([key, isSame]) => (isSame ? [] : [key]));
    },
  },
});
