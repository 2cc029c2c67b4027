/** For tests that call the core's git in their own process: it gets none of this machine's settings. */
export function useOwnGitConfig() {
  const settings = {
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_NAME: 'Test',
    GIT_AUTHOR_EMAIL: 'test@example.com',
    GIT_COMMITTER_NAME: 'Test',
    GIT_COMMITTER_EMAIL: 'test@example.com',
  };
  const earlier = { ...process.env };
  before(() => Object.assign(process.env, settings));
  after(() => {
    for (const name of Object.keys(settings)) {
      if (name in earlier) process.env[name] = earlier[name];
      else delete process.env[name];
    }
  });
}
