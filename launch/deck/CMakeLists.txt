# The launcher and every simulation read decks; a program that only communicates does not, and so needs no muparser.
add_library(rondo_deck STATIC deck.cpp entry.cpp expression.cpp interval_arithmetic.cpp interval_expression.cpp
            spelling_suggestions.cpp syntax.cpp)
target_link_libraries(rondo_deck PUBLIC Rondo::topology PRIVATE fmt::fmt muparser::muparser)
rondo_compile(rondo_deck)
rondo_install_library(deck)
