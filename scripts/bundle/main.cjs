#!/usr/bin/env node
// Copied to bundle/main.js, where it starts the `keelhook` command.

// V8 has sized its heap by now, and the limits stay. Left set, these flags would make it refuse every code cache, also
// that of Node's own modules.
require('node:v8').setFlagsFromString('--max-old-space-size=0 --max-semi-space-size=0');
require('./loader.cjs').load('entries/cli.cjs');
