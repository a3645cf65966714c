import type { ScalarTag } from 'yaml';

function tag(name: string, test: RegExp, resolve: (source: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve };
}

function signed(source: string, parse: (digits: string) => number): number {
  const magnitude = parse(source.replace(/^[-+]|_/g, ''));
  return source.startsWith('-') ? -magnitude : magnitude;
}

/** Plain scalars as kubectl reads them: YAML 1.1's booleans and octals, without its times and base 60. */
export const kubectlScalars: ScalarTag[] = [
  tag('null', /^(?:~|null|Null|NULL)?$/, () => null),
  tag('bool', /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
  tag('bool', /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
  tag('int', /^[-+]?0[0-7_]*$/, (source) => signed(source, (digits) => parseInt(digits, 8))),
  tag('int', /^[-+]?(?:[1-9][\d_]*|0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*)$/, (source) =>
    signed(source, Number),
  ),
  tag('float', /^[-+]?(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, (source) =>
    // A number too large for a float stays text.
    Number.isFinite(signed(source, Number)) ? signed(source, Number) : source,
  ),
];
