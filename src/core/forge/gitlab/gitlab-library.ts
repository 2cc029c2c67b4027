// One lazy bundle for the two packages.
export { createRequesterFn } from '@gitbeaker/requester-utils';
export { Gitlab } from '@gitbeaker/rest';
