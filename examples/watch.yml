# Copy this to .github/workflows/. Set the variable TASKYARD_PACKAGE to what npm should install, such as
# git+https://github.com/OWNER/taskyard, and the secret ANTHROPIC_API_KEY.
name: Taskyard
on:
  push:
    branches: ['agent/**']
permissions:
  contents: write
concurrency:
  group: taskyard-${{ github.ref }}
jobs:
  watch:
    runs-on: ubuntu-22.04
    timeout-minutes: 180
    steps:
      # The default branch, so that the config and the checks are not the pushed branch's.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install
        env:
          PACKAGE: ${{ vars.TASKYARD_PACKAGE }}
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          npm install --global "$PACKAGE" @anthropic-ai/claude-code
          git config --global user.name 'github-actions[bot]'
          git config --global user.email '41898282+github-actions[bot]@users.noreply.github.com'
      - name: Do the task
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BRANCH: ${{ github.ref_name }}
        run: |
          taskyard approve
          taskyard watch --once --branches "$BRANCH"
