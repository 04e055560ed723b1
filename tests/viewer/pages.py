import json
import re


def data_of(page):
  return json.loads(re.search(r'id="data">(.*?)<', page.read_text())[1])
