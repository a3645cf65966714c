/** `unusable` is for input, flags or files that could not be worked with at all. */
export const EXIT = { ok: 0, denied: 1, unusable: 2 } as const;
