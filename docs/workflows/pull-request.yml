# Checks a pull request and comments with its review. It logs in to nothing and reads no secret.
name: Agents, pull request
on: pull_request

permissions:
  contents: read

concurrency:
  group: agents-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The review reads the history, to tell a revert from a new spec.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - run: cortex-agents check --format github
      - name: Review
        id: review
        if: ${{ !cancelled() }}
        shell: bash
        run: cortex-agents review --base HEAD^1 | tee review.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.review.outcome == 'success' }}
        with:
          name: review
          path: review.md
    outputs:
      reviewed: ${{ steps.review.outcome }}

  # A job of its own, so that the token that may write never meets the pull request's code.
  comment:
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.reviewed == 'success' && !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: review
      # Other workflows comment as the same bot, so ours is known by its first line.
      - name: Comment
        shell: bash
        run: |
          { echo "$MARKER"; cat review.md; } > comment.md
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          id=$(gh api "repos/$GH_REPO/issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "repos/$GH_REPO/issues/$NUMBER/comments" --field body=@comment.md
          fi
        env:
          MARKER: <!-- cortex-agents review -->
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
