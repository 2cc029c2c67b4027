/** Bundled in place of secretlint's profiler, which keeps every mark for good and slows down with each file. */
export const secretLintProfiler = { mark(): void {} };
