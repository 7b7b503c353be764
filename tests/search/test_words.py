"""Words in many languages and scripts, all in one store."""

import pytest
from support import Agent, put

# A page's text, and the queries that must find it.
FOUND = {
    "Теплица стоит за домом": ["теплицу", "теплицами", "домах"],
    "Мы купили теплицу и посадили огурцы": ["теплица", "огурец", "Где огурцы?"],
    "Новый зелёный забор": ["зеленая", "нового"],
    "Вишні ростуть у садку": ["вишня", "вишнею"],
    "Оранжерията е голяма": ["оранжерия", "оранжерии"],
    "Οι ντομάτες του θερμοκηπίου": ["ντομάτα", "ΘΕΡΜΟΚΗΠΙΟ"],
    "Gartenbewässerung": ["Bewässerung", "bewasserung", "Bewaesserung", "Gärten", "Bewässerungen"],
    "Die Donaudampfschifffahrt ist teuer, und wir haben Bäume gepflanzt": ["Schiff", "Dampf", "Baum", "pflanzen"],
    "Der Schlauch liegt auf dem Rasen": ["Rasenschlauch", "Schläuche", "Feuerwehrschlauch"],
    "De moestuinbakken staan in de schuur": ["tuin", "schuren"],
    "Trädgårdsbevattningen är trasig": ["bevattning"],
    "Les chevaux mangent dans l'écurie": ["cheval", "ecuries"],
    "Ayer regamos las zanahorias": ["regar", "zanahoria", "¿Dónde están las zanahorias?"],
    "Pomodori nei giardini": ["pomodoro", "giardino"],
    "As plantações de limões": ["plantação"],
    "Kasvihuoneessa kasvaa kurkkuja": ["kasvihuone", "kasvihuoneen", "huone"],
    "İstanbul'daki bahçelerde çalışıyoruz": ["bahçe", "istanbul", "bahçeye"],
    "Książki leżą w szklarni": ["książka", "szklarnia", "ksiazkami"],
    "A kertben almát szedtünk": ["kert", "alma", "kertek"],
    "Rajčata rostou ve skleníku": ["skleník", "skleníky"],
    "Kami menanam padi di sawah": ["tanam", "ditanam"],
    "Tôi trồng xoài": ["xoai"],
    "زرعنا الطماطم فِي الحَدِيقَةِ وبالبستان": ["حديقة", "حديقتي", "بستان", "طماطم"],
    "کتاب‌های درختان ۱۴۰۲": ["كتاب", "درخت", "1402"],
    "שתלנו עֲצֵי תפוחים ובגינה": ["גינה", "הגינה", "תפוח", "עצי"],
    "बगीचों में किताबें हैं": ["बगीचा", "किताब"],
    "আমাদের বাগানের গাছগুলো": ["বাগান", "বাগানে", "গাছ"],
    "தோட்டத்தில் மரங்கள்": ["தோட்டம்", "மரம்"],
    "పుస్తకాలు తోటలో ఉన్నాయి": ["తోట"],
    "ბაღში ვაშლები": ["ბაღი", "ვაშლი"],
    "Այգում խնձորներ կան": ["այգի", "խնձոր"],
    "วันนี้ฉันปลูกมะม่วงในสวนหลังบ้าน": ["มะม่วง", "สวน", "บ้าน", "ปลูกต้นมะม่วงที่ไหน", '"หลังบ้าน"'],
    "เสื้อสีม่วงกับ\u200bมะนาว": ["มะนาว", "กับมะนาว"],
    "ຂ້ອຍປູກໝາກມ່ວງໃນສວນ": ["ໝາກມ່ວງ"],
    "ខ្ញុំដាំស្វាយនៅក្នុងសួន": ["ស្វាយ"],
    "ကျွန်တော်သရက်ပင်စိုက်တယ်": ["သရက်"],
    "བོད་ཀྱི་མེ་ཏོག་": ["མེ་ཏོག"],
    "庭でリンゴの絵を描いた": ["りんご", "ﾘﾝｺﾞ", "描く"],
    "정원에서 꽃을 심었다": ["정원은", "꽃이", "심다"],
    "Call openWaterValve() at dawn": ["water valve", "waterValve", "open_water_valve", "openwatervalve", "valves"],
    "The XMLHttpRequest uses base64Decoder and shut_drain_pipe": ["http", "decoder", "base64", "ShutDrainPipe"],
    "We wrote it in JavaScript today": ['"javascript today"'],
    "The hy\u00adphen\u00adated com\u200dpost": ["hyphenated", "compost"],
    "The roof is done. Wir haben die Dachrinnen mit dem Nachbarn gereinigt. It was a long day.": ["Rinne"],
    "The planet is in the corner of the carpet": ["planets"],
    "Strength training, restraint": ["train"],
}
PATHS = {text: f"{number}.md" for number, text in enumerate(FOUND)}


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    root = tmp_path_factory.mktemp("words")
    for text, path in PATHS.items():
        put(root, path, text + "\n")
    agent = Agent(root)
    yield agent
    agent.close()


@pytest.mark.parametrize("text", FOUND, ids=PATHS.values())
def test_a_word_is_found_in_its_other_forms(vault, text):
    assert [query for query in FOUND[text] if PATHS[text] not in vault.found(query)[:2]] == []


@pytest.mark.parametrize("query", ["pet", "rain", "тёплый", "มะพร้าว", "Wo ist der Xqzvw", "где же xqzvw", "מחשב"])
def test_a_word_that_only_looks_alike_finds_nothing(vault, query):
    assert vault.found(query) == []


def test_a_thai_word_is_not_found_in_a_page_with_only_half_of_it(vault):
    assert vault.found("มะม่วง") == [PATHS["วันนี้ฉันปลูกมะม่วงในสวนหลังบ้าน"]]


def test_the_typed_form_ranks_first_and_forms_follow_edits(wiki, root):
    put(root, "a.md", "Die Gartenbewässerung ist kaputt")
    put(root, "b.md", "Die Bewässerung ist kaputt")
    assert wiki.found("Bewässerung") == ["b.md", "a.md"]
    assert wiki.reply["result"][1]["why"] == "has gartenbewasserung (for bewasserung)"
    put(root, "a.md", "Der Zaun ist kaputt")
    put(root, "c.md", "Die Feldbewässerung ist neu")
    assert wiki.found("Bewässerung") == ["b.md", "c.md"]
