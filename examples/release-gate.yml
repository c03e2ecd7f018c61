# A GitHub Actions workflow that gates a release. Copy it to .github/workflows/, beside a repository that holds
# reporter.toml (the gates and [signoff]) and the allowed-signers file.
#
# 1. Run it with "report". It fails unless every gate passes, and shows the summary on the workflow's page.
# 2. Reviewers read the report and sign on their own machines: reporter sign models:/churn/VERSION ...
# 3. Run it with "promote". It moves the alias only if the approvals verify.
#
# Protect the default branch: whoever can change the policy there decides what passes.
name: Release a model

on:
  workflow_dispatch:
    inputs:
      step:
        type: choice
        options: [report, promote]
      version:
        description: The registered version
        required: true

permissions:
  contents: read

concurrency: release-churn

env:
  MODEL: churn
  # Inputs reach the shell as variables, never as part of a script.
  VERSION: ${{ inputs.version }}
  MLFLOW_TRACKING_URI: ${{ vars.MLFLOW_TRACKING_URI }}
  # Your copy of this project, pinned to a commit.
  REPORTER: git+https://git.example.org/your-team/mlflow-reporter.git@COMMIT

jobs:
  release:
    runs-on: ubuntu-latest
    # Keep the token in this environment, and allow only the default branch to use it.
    environment: model-release
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }}
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: |
          sudo apt-get update && sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
          pip install "$REPORTER"

      # For the first version there is no champion: leave out --against, and waive any gate on a difference.
      - name: Report
        if: inputs.step == 'report'
        env:
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
        run: |
          reporter report "models:/$MODEL/$VERSION" --against "models:/$MODEL@champion" \
            --out release --markdown "$GITHUB_STEP_SUMMARY"

      - name: Promote
        if: inputs.step == 'promote'
        env:
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
        run: |
          reporter verify "models:/$MODEL/$VERSION" --out release
          reporter promote "models:/$MODEL/$VERSION" --alias champion

      - name: Keep the report or the certificate
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.step }}
          path: release
          if-no-files-found: ignore
