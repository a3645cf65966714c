// Builds, then serves in this same process, so that a signal from npm reaches the server and not a shell around it.
import './build.js';

process.argv.splice(2, 0, 'serve', '--dev');
await import('../dist/cli/main.js');
