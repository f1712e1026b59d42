#include <reprotune/tune_key.hpp>

namespace reprotune {

std::string KeyField::join(char separator) const {
  std::string text;
  for (const KeyPart& part : parts()) {
    if (&part != parts().data()) text += separator;
    text += part.text();
    if (part.kind() == KeyPart::Kind::namedNumber) text += '=';
    if (part.kind() == KeyPart::Kind::bucket) text += "<=";
    if (part.kind() != KeyPart::Kind::text) text += std::to_string(part.number());
  }
  return text;
}

}  // namespace reprotune
