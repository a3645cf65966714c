// The public API of `keelhook/testing`.
export { healthyCluster } from '../model/controllers.ts';
export { admit, type AdmitOptions, type Admitted } from './policies.ts';
export { properties, type Property, type PropertyOptions } from './properties.ts';
export { applyManifest, type Manifest, settle, type SettleOptions, type Step, type World } from './typed.ts';
