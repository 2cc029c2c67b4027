import * as z from 'zod';

/** Tokens that the editor's sign-in gave, by the origin of the site that each is for. */
export const signIns = z.record(z.string(), z.string());
type SignIns = z.infer<typeof signIns>;

// In memory alone. No file holds them, and no environment, which every process below would inherit.
let held: SignIns = {};

export function heldSignIns(): SignIns {
  return held;
}

/** In place of all that were held. */
export function holdSignIns(tokens: SignIns): void {
  held = tokens;
}
