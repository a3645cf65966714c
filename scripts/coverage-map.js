// For tap: only the compiled source counts, and not the bundle or the scripts.
export default () => ['dist/**/*.js', 'src/**/*.ts'];
