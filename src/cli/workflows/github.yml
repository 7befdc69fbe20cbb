# Checks and tests the project in each pull request, and comments with the plan. It builds nothing.
# Before the first run, set the repository's variable STB_PACKAGE, and the secrets under `env`.
name: <<name>>

on:
  pull_request:<<paths>>

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  stb:
    runs-on: ubuntu-latest
    # Debian 12, which stb's package is made for, with the npm that fetches its embedded ClickHouse.
    container:
      image: node:22-bookworm
      options: --init
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
        working-directory: <<folder>>
    env:
      STB_TARGET: <<target>><<secrets>>
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install stb
        env:
          # The URL of stb's .deb, or its path in this repository. `make package` writes that file.
          STB_PACKAGE: ${{ vars.STB_PACKAGE }}
        run: |
          case $STB_PACKAGE in
            "") echo "::error::Set the repository's variable STB_PACKAGE to the URL or the path of stb's .deb."; exit 1 ;;
            *://*) curl --fail --silent --show-error --location --output "$RUNNER_TEMP/stb.deb" "$STB_PACKAGE" ;;
            *) cp "$GITHUB_WORKSPACE/$STB_PACKAGE" "$RUNNER_TEMP/stb.deb" ;;
          esac
          apt-get update -qq
          apt-get install -qq --yes --no-install-recommends "$RUNNER_TEMP/stb.deb" jq python3
          stb engine install

      - name: Check
        run: stb check --target "$STB_TARGET" --format github

      - name: Test
        run: stb test --target "$STB_TARGET" --embedded

      # It runs after a failed check too, so that the comment is never about an older commit.
      # Pull requests from forks and from Dependabot get no secrets, and so no plan.
      - name: Plan
        if: >-
          !cancelled() && github.event.pull_request.head.repo.full_name == github.repository
          && github.actor != 'dependabot[bot]'
        # With --prune it plans the direct and virtual models that changed, and what was removed.
        run: |
          stb plan --target "$STB_TARGET" --prune --verbose --format markdown >"$RUNNER_TEMP/plan.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          MARK: <<mark>>
        run: |
          cd "$RUNNER_TEMP"
          [ -s plan.md ] || exit 0
          cat plan.md >>"$GITHUB_STEP_SUMMARY"
          api() {
            curl --fail --silent --show-error --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$1" "${@:2}"
          }
          jq --null-input --rawfile plan plan.md '{body: (env.MARK + "\n" + $plan)}' >comment.json
          earlier=$(api "$PULL_REQUEST/comments?per_page=100" |
            jq 'map(select(.user.type == "Bot" and (.body | startswith(env.MARK))))[0].id // empty')
          if [ -n "$earlier" ]; then
            api "comments/$earlier" --request PATCH --json @comment.json >/dev/null
          else
            api "$PULL_REQUEST/comments" --json @comment.json >/dev/null
          fi
