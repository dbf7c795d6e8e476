# Compares a pull request's word error rate with a stored reference, and posts the verdict as a comment.
# Copy this file to .github/workflows/, and change the two steps marked EDIT.
name: draftbench

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # This job runs the pull request's code, so it may only read.
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    outputs:
      summary: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # EDIT: install draftbench and your own code. Here requirements.txt names draftbench by its git URL.
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install -r requirements.txt

      # EDIT: the settings with which you made the folder `reference`.
      - name: Benchmark
        id: benchmark
        run: >-
          draftbench -m model=whisper-tiny dataset=librispeech_clean max_eval_samples=500
          results_dir="$RUNNER_TEMP/candidate"

      # Also after a failed run, which the summary then names.
      - name: Compare
        if: ${{ !cancelled() && steps.benchmark.outcome != 'skipped' }}
        run: |
          status=0
          draftbench compare reference "$RUNNER_TEMP/candidate" --wer-only \
            --markdown "$RUNNER_TEMP/summary.md" --json "$RUNNER_TEMP/summary.json" || status=$?
          cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      - uses: actions/upload-artifact@v4
        id: upload
        if: ${{ !cancelled() }}
        with:
          name: draftbench-summary
          path: ${{ runner.temp }}/summary.*
          overwrite: true

  # This job may write a comment, so it runs none of the pull request's code. A fork's token cannot comment.
  comment:
    needs: compare
    if: >-
      !cancelled() && needs.compare.outputs.summary
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: draftbench-summary
      # Transcripts reach the comment through a file, and never through the shell.
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file summary.md
