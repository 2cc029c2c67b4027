import * as z from 'zod';

// zod compiles each schema on first use, which pays only after thousands of values. This has to run before any is made.
z.config({ jitless: true });
