# cmake -DFOLDER=web -DOUTPUT=assets.c -P embed.cmake: writes the table of src/server/assets.h.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
set(arrays "")
set(entries "")
set(number 0)
foreach(name IN LISTS names)
    file(READ ${FOLDER}/${name} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    # The last byte is there because C has no empty array.
    string(APPEND arrays "static const uint8_t file_${number}[] = {${bytes}0};\n")
    string(APPEND entries "    {\"/${name}\", {file_${number}, sizeof file_${number} - 1}},\n")
    math(EXPR number "${number} + 1")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"server/assets.h\"\n\n${arrays}\nconst lp_asset lp_assets[] = {\n${entries}    {0},\n};\n")
