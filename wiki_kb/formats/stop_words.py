"""The words of English and Chinese that say nothing of a text's subject."""

_FUNCTION_WORDS = """
    a an the this that these those some any each both either such other another
    i me my we us our you your he him his she her it its they them their there
    who whom whose what which when where why how
    am is are was were be been being do does did has have had having can could will would shall should may might must
    about as at by for from in into of on onto than through to with within
    and but or nor if so then because while not no also very just s t
    什么 怎么 么样 为什 如何 哪些 哪个 哪里 多少 是什 是谁 是哪 有哪 在哪 什麼 怎麼 為什 哪個 哪裡
    的 了 是 在 和 与 與 吗 嗎 呢 我 你 他 她 它 谁 誰 有
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
