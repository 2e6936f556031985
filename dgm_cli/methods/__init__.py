"""The learning methods: one class each, with its options, its defaults and its way to fit.

The command line imports them to list their options, so they load numpy only when they run.
"""
