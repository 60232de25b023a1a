"""In place of `slicer.i18n`, with no translation loaded."""


def translate(context, text):
    return text


def tr(text):
    return text
