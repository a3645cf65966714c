// The public API of `keelhook/testing`.
export { healthyCluster } from '../model/controllers.ts';
export { applyManifest } from '../model/manifest.ts';
export { properties, type Property, type PropertyOptions } from './properties.ts';
export { settle, type SettleOptions, type Step, type World } from '../model/settle.ts';
