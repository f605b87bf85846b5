rule report:
    input:
        results_of(plan.studies),
        request=plan.request("report"),
    output:
        page=report("results/report.html", caption="../report/page.rst", category="Report"),
        manifest=report(
            "results/manifest.json", caption="../report/manifest.rst", category="Report"
        ),
        verdict="results/.work/verdict",
    log:
        "logs/report/report.log",
    params:
        python=plan.python,
    shell:
        STAGE


# Fails the build, once the evidence is safe, and again on every run until the checks pass.
rule verdict:
    input:
        rules.report.output.verdict,
    output:
        "results/.work/agreed",
    log:
        "logs/report/verdict.log",
    localrule: True
    shell:
        "cat {input:q} > {log:q} && grep agrees {input:q} > {output:q}"
