import { parseImage } from '../../kit/index.ts';
import type { Spec } from './defaults.ts';

export type Layout = NonNullable<Spec['layout']>;

export const ETC_DIRECTORY: Readonly<Record<Layout, string>> = {
  prestodb: '/opt/presto-server/etc',
  legacy: '/usr/lib/presto/etc',
};

export const LAUNCHER = '/opt/presto-server/bin/launcher';
export const DEFAULT_DATA_DIRECTORY = '/var/lib/presto/data';
export const PASSWD_PATH = '/etc/passwd';
export const PRESTO_UID = 1000;

export const coresitePath = (file: string): string => `/tmp/${file}`;

/** Whether the image is this repository, from any registry or mirror. */
export function isImageOf(image: string, repository: string): boolean {
  return `/${parseImage(image).repository}`.endsWith(`/${repository}`);
}

/** Worked out on each sync and never stored, so that it follows a change of image. */
export function layoutOf({ layout, image }: Spec): Layout {
  return layout ?? (isImageOf(image, 'prestodb/presto') ? 'prestodb' : 'legacy');
}
