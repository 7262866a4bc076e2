from ._brodatz import fetch_brodatz as fetch_brodatz
from ._coins import make_coins as make_coins
from ._load import load_image as load_image
from ._load import load_image_folder as load_image_folder
from ._save import save_image as save_image
from ._superalloy import fetch_superalloy as fetch_superalloy
